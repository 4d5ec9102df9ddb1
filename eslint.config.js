const { FlatCompat } = require('@eslint/eslintrc');
const recommendedConfig = require('@eslint/js').configs.recommended;
module.exports = new FlatCompat({ recommendedConfig }).config(require('./.eslintrc.json'));
