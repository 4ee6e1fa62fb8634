import type { Context, Hooks } from '../engine/context.ts';
import { planDeliveries } from '../features/delivery/outcome.ts';
import { supersede } from '../features/delivery/withdraw.ts';
import { extendHolds } from '../features/retention/holds.ts';
import { choosePolicy, findArtifactsDue } from '../features/retention/policies.ts';
import { packetKind } from '../kinds/packet/kind.ts';
import { sealKind } from '../kinds/seal/kind.ts';

export const KINDS: Context['kinds'] = { seal: sealKind, packet: packetKind };

export const HOOKS: Hooks = { choosePolicy, findArtifactsDue, planDeliveries, supersede, extendHolds };
