import { zh } from './zh.js';

/** @typedef {keyof typeof zh} Phrase An English phrase. The type checker refuses one that has no translation. */

export const language = localStorage.getItem('parley.language') ?? (navigator.language.startsWith('zh') ? 'zh-CN' : 'en');

/** @param {Phrase} phrase @param {Record<string, string | number>} [values] what replaces each {name} */
export const t = (phrase, values = {}) => (language === 'zh-CN' ? zh[phrase] : phrase).replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
