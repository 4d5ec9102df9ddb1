const signed = (bits: bigint) => [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n] as const;
const unsigned = (bits: bigint) => [0n, 2n ** bits - 1n] as const;
const LARGEST_F32 = 3.4028234663852886e38;

/**
 * Rust's number types, with their least and greatest values. A JSON Schema gives these as
 * `Number(bound)`, which for 64 bits is a little wider than what is enforced.
 */
export const SIZED_NUMBERS = {
  i8: signed(8n),
  i16: signed(16n),
  i32: signed(32n),
  i64: signed(64n),
  u8: unsigned(8n),
  u16: unsigned(16n),
  u32: unsigned(32n),
  u64: unsigned(64n),
  f32: [-LARGEST_F32, LARGEST_F32],
  f64: undefined,
} as const;

type SizedNumber = keyof typeof SIZED_NUMBERS;

export function isSizedNumber(name: unknown): name is SizedNumber {
  return typeof name === 'string' && Object.hasOwn(SIZED_NUMBERS, name);
}
