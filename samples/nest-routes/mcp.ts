import { verify } from 'jsonwebtoken';
import { ToolbindModule } from 'toolbind/nestjs';
import { type Account, RolesGuard, tokenOf } from './auth';

interface Settings {
  /** Such as https://notes.example.com/mcp. */
  resource: string;
  issuer: string;
  publicKey: string;
  findAccount: (subject: string) => Promise<Account | undefined>;
}

/** In place of `ToolbindModule.forRoot()`: also serves the tools to MCP clients that sign in. */
export function toolbindWithMcp({ resource, issuer, publicKey, findAccount }: Settings) {
  return ToolbindModule.forRoot({
    mcp: {
      oauth: {
        resource,
        authorizationServers: [issuer],
        verify: (token) => verify(token, publicKey, { issuer, algorithms: ['ES256'] }),
      },
      async authenticate(_request, { sub }) {
        const user = await findAccount(sub);
        return user && { user, headers: { authorization: `Bearer ${tokenOf(user.id)}` } };
      },
      guards: [RolesGuard],
    },
  });
}
