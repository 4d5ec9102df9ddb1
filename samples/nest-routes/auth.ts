import {
  createParamDecorator,
  type ExecutionContext,
  Injectable,
  NotFoundException,
  SetMetadata,
  UnauthorizedException,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { AuthGuard, PassportStrategy } from '@nestjs/passport';
import { sign } from 'jsonwebtoken';
import { ExtractJwt, Strategy } from 'passport-jwt';
import { Database } from './database';

const SECRET = 'only for this sample';

export interface Account {
  id: number;
  role: string;
}

interface Request {
  user: Account;
  params: Record<string, string>;
  headers: Record<string, unknown>;
}

const requestOf = (context: ExecutionContext) => context.switchToHttp().getRequest<Request>();

export const tokenOf = (id: number, seconds = 3600) => sign({ id }, SECRET, { expiresIn: seconds });
export const Roles = (...roles: string[]) => SetMetadata('roles', roles);
export const CurrentUser = createParamDecorator((_data, context) => requestOf(context).user);

@Injectable()
export class JwtStrategy extends PassportStrategy(Strategy) {
  constructor(private readonly database: Database) {
    super({ jwtFromRequest: ExtractJwt.fromAuthHeaderAsBearerToken(), secretOrKey: SECRET });
  }

  async validate({ id }: Account) {
    return (await this.database.query<Account>('SELECT id, role FROM users WHERE id = $1', id))[0];
  }
}

@Injectable()
export class JwtGuard extends AuthGuard('jwt') {
  constructor() {
    super();
  }
}

@Injectable()
export class RolesGuard {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext) {
    const roles = this.reflector.get<string[] | undefined>('roles', context.getHandler());
    return roles?.includes(requestOf(context).user.role) ?? true;
  }
}

@Injectable()
export class OwnerGuard {
  constructor(private readonly database: Database) {}

  async canActivate(context: ExecutionContext) {
    const { user, params } = requestOf(context);
    const sql = 'SELECT owner FROM notes WHERE id::text = $1';
    const [note] = await this.database.query<{ owner: number }>(sql, params.id);
    if (!note) throw new NotFoundException('There is no such note.');
    return note.owner === user.id;
  }
}

/** Reports are guarded by middleware alone. */
export function requireApiKey({ headers }: Request, _response: unknown, next: (e?: Error) => void) {
  next(headers['x-api-key'] === 'reports' ? undefined : new UnauthorizedException('No API key.'));
}
