// Numbers, times and names as people read them.
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;
export const names = list => new Intl.ListFormat('en-GB').format(list);
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return seconds < 60 ? `${seconds} s` : minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function ago(ms) {
  const minutes = Math.floor((Date.now() - ms) / 60000);
  const [amount, unit] = minutes < 60 ? [minutes, 'minute'] : minutes < 1440 ? [minutes / 60, 'hour'] : [minutes / 1440, 'day'];
  return minutes < 1 ? 'just now' : new Intl.RelativeTimeFormat('en', {numeric: 'auto'}).format(-Math.floor(amount), unit);
}

export const time = ms => new Date(ms).toLocaleTimeString([], {hour: '2-digit', minute: '2-digit'});
export const day = ms => new Date(ms).toLocaleDateString([], {weekday: 'short', day: 'numeric', month: 'short'});
export const when = ms => `${day(ms)}, ${time(ms)}`;
export const portText = ({remote, protocol}) => `${remote}/${protocol}`;
