// Gives one run of the slow tests a folder for its installs, outside the checkout's node_modules.
const { mkdtempSync, realpathSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

module.exports = () => {
  process.env.TOOLBIND_INSTALLS = realpathSync(mkdtempSync(join(tmpdir(), 'toolbind-installs-')));
};
