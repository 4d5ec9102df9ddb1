import { IMAGES } from './images';

export const ok = (text, content?) => ({ id: 'a', name: 't', status: 'ok', text, content });

export const failed = (text) => ({
  id: 'a',
  name: 't',
  status: 'error',
  text,
  error: { code: 'tool_error', message: text },
});

export const image = (mimeType) => ({ type: 'image', mimeType, data: IMAGES[mimeType] ?? 'AQID' });

/** Text, an image that most providers take, and one that none does. */
export const withImages = ok('Label:\n[image (image/png) cannot be shown here]', [
  { type: 'text', text: 'Label:' },
  { type: 'text', text: ' ' },
  image('image/png'),
  image('image/tiff'),
]);

export const NO_TIFF = '[image (image/tiff) cannot be shown here]';
