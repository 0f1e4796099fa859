import { language } from './i18n.js';

const NONE = '–';
const locale = navigator.language.startsWith(language) ? navigator.language : language;

/** @param {Intl.DateTimeFormatOptions} options */
function dates(options) {
  const format = new Intl.DateTimeFormat(locale, options);
  return (/** @type {string} */ time) => format.format(new Date(time));
}

export const clock = dates({ hour: 'numeric', minute: '2-digit' });
export const day = dates({ month: 'short', day: 'numeric' });
export const dayAndClock = dates({ month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });
export const fullDay = dates({ dateStyle: 'full' });
export const moment = dates({ dateStyle: 'medium', timeStyle: 'medium' });

/** The time if it is today, or else the day. @param {string} time */
export const recent = (time) => (new Date(time).toDateString() === new Date().toDateString() ? clock(time) : day(time));

const relativeFormat = new Intl.RelativeTimeFormat(locale);

/** @param {string} time */
export function relative(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  if (Math.abs(minutes) < 90) return relativeFormat.format(Math.sign(minutes) * Math.ceil(Math.abs(minutes)), 'minute');
  if (Math.abs(minutes) < 48 * 60) return relativeFormat.format(Math.round(minutes / 60), 'hour');
  return relativeFormat.format(Math.round(minutes / 1440), 'day');
}

export const count = new Intl.NumberFormat(locale).format;

const usd = /** @type {const} */ ({ style: 'currency', currency: 'USD', currencyDisplay: 'narrowSymbol' });
const dollars = new Intl.NumberFormat(locale, usd);
const cents = new Intl.NumberFormat(locale, { ...usd, maximumSignificantDigits: 2 });

/** @param {number | null} amount */
export const cost = (amount) => (amount === null ? NONE : (amount > 0 && amount < 0.1 ? cents : dollars).format(amount));

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return NONE;
  if (ms < 1) return '<1 ms';
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 5_400_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** Splits a typed list at commas of any script. @param {string} text */
export const splitList = (text) => text.split(/[,，、]/).map((item) => item.trim()).filter(Boolean);

/** The start of a text, cut between characters. @param {string} text @param {number} length */
export const opening = (text, length) => [...text.slice(0, 4 * length).replace(/[\s\p{Cc}]+/gu, ' ').trim()].slice(0, length).join('');
