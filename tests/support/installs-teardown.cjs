const { rmSync } = require('node:fs');

module.exports = () => rmSync(process.env.TOOLBIND_INSTALLS, { recursive: true, force: true });
