/** One pixel each. */
export const IMAGES = {
  'image/png':
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'image/gif': 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7',
  'image/webp': 'UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==',
  // The headers alone: JFIF, and a frame of one grey pixel.
  'image/jpeg': Buffer.from(
    'ffd8ffe000104a46494600010100000100010000ffc0000b080001000101011100ffd9',
    'hex',
  ).toString('base64'),
};

export const PNG = IMAGES['image/png'];

/** A PNG whose header states this height, padded to this many bytes. */
export function pngOf({ height = 1, bytes = 100 }) {
  const png = Buffer.concat([Buffer.from(PNG, 'base64')], bytes);
  png.writeUInt32BE(height, 20);
  return png.toString('base64');
}
