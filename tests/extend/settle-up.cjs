const { defineTool } = require('toolbind');

/** Adds `settle_up` to any set of tools. It notes a debt, and pays it in a step that may pause. */
exports.withSettleUp = (tools) => {
  const settleUp = defineTool({
    name: 'settle_up',
    description: 'Notes a debt, and pays it.',
    async run(_args, { step }) {
      await step('note', { name: 'note', arguments: { n: 1 } });
      const paid = await step('pay', { name: 'pay', arguments: { n: 2 } });
      return `Settled: ${paid.status}.`;
    },
  });
  return {
    list: () => [settleUp],
    find: (name) => (name === settleUp.name ? settleUp : tools.find(name)),
  };
};
