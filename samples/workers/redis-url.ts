export function redisUrl(): string {
  if (process.env.REDIS_URL) return process.env.REDIS_URL;
  console.error('Set REDIS_URL to the URL of your Redis server.');
  process.exit(1);
}
