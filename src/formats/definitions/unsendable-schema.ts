/** Why a schema cannot be sent. `defineTools` adds the names of the tool and the provider. */
export class UnsendableSchema extends Error {}
