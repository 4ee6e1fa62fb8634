import { test } from 'vitest';
import { folderBlobs } from '../../src/vault/folder.ts';
import { scratch } from '../support/folders.ts';
import { vaultContract } from './contract.ts';

vaultContract(test, () => folderBlobs(scratch()('vault')));
