/** Remembers the values that were last asked for. */
export class Recent<T> {
  readonly #most: number;
  readonly #values = new Map<string, T>();

  constructor(most: number) {
    this.#most = most;
  }

  get(key: string): T | undefined {
    const value = this.#values.get(key);
    return value === undefined ? undefined : this.set(key, value);
  }

  set(key: string, value: T): T {
    this.#values.delete(key);
    if (this.#values.size === this.#most) this.#values.delete(this.#values.keys().next().value as string);
    this.#values.set(key, value);
    return value;
  }

  recall(key: string, make: () => T): T {
    return this.get(key) ?? this.set(key, make());
  }

  values(): Iterable<T> {
    return this.#values.values();
  }

  clear(): void {
    this.#values.clear();
  }
}
