/** @import { View } from '../lib/dom.js' */
/** @import { Unsent } from './outbox.js' */
/** @import { Room } from './room.js' */
import { me, senderName, userName } from '../api/session.js';
import { fill, h, whenChanged } from '../lib/dom.js';
import { clock, moment } from '../lib/format.js';
import { t } from '../lib/i18n.js';
import { button } from '../ui/controls.js';
import { avatar, notice } from '../ui/labels.js';

/** @param {string} name @param {string} [time] */
export const byline = (name, time) => [h('strong', '', name), time && h('time', { datetime: time, title: moment(time) }, clock(time))];

/** What people type is shown as they typed it. @param {string} text */
const typed = (text) => h('p', { class: 'plain-text', dir: 'auto' },
  text.split(/((?<![\w/])[@＠][\w-]+)/).map((piece, i) => (i % 2 ? h('b', 'mention', piece) : piece)));

/** @param {Message} message @returns {View} */
export function messageView(message) {
  const name = senderName(message);
  const header = h('header', '', byline(name, message.createdAt), message.category && h('span', 'badge plain', message.category));
  return { node: h('article', 'message', avatar(message.senderId, name), h('div', 'content', header, typed(message.content))) };
}

/** @param {Room} room @param {Unsent} unsent @returns {View} */
export function unsentView(room, unsent) {
  const name = userName(me.userId);
  const [header, footer] = [h('header'), h('footer')];
  const retry = () => {
    unsent.refusal = undefined;
    room.flush();
  };
  const discard = () => {
    room.outbox.remove(unsent.clientMsgId);
    room.flush();
  };
  return {
    node: h('article', 'message unsent', avatar(me.userId, name), h('div', 'content', header, typed(unsent.content), footer)),
    update: whenChanged(() => [unsent.refusal], () => {
      fill(header, byline(name), h('small', '', unsent.refusal ? t('Not sent') : t('Sending…')));
      fill(footer, unsent.refusal ? [notice('bad', unsent.refusal), button(t('Try again'), retry, 'small'), button(t('Discard'), discard, 'small quiet')] : []);
    }),
  };
}
