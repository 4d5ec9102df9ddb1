// The child's side of processes.ts. `setUp` gets the settings, and gives the methods to serve.
module.exports = async function serve(setUp) {
  process.on('disconnect', () => process.exit());
  const methods = await setUp(JSON.parse(process.argv[2]));
  process.on('message', async ({ topic, method, args }) => {
    const answer = await (async () => methods[method](...args))().catch(({ name, message }) => ({
      thrown: `${name}: ${message}`,
    }));
    process.send({ topic, answer });
  });
  process.send({ topic: 'ready' });
};
