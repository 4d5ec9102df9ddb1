// Preloaded into a sample. It logs each shipment, and under CRASH kills the process in mid-write.
const { appendFileSync } = require('node:fs');
const { OrderStore } = require('../../../build/samples/order-support/stores.js');

const { save } = OrderStore.prototype;
OrderStore.prototype.save = function (order) {
  appendFileSync(process.env.SHIPMENTS, `${order.id}\n`);
  if (process.env.CRASH) process.kill(process.pid, 'SIGKILL');
  return save.call(this, order);
};
