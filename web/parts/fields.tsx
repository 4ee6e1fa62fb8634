export function ReasonField() {
  return (
    <label>
      Reason
      <input name="reason" required pattern=".*\S.*" maxLength={1000} />
    </label>
  );
}

/** `lifetimes` has the seconds of each choice, by its words. */
export function LifetimeField({
  label,
  name,
  lifetimes,
}: {
  label: string;
  name: string;
  lifetimes: Record<string, number>;
}) {
  return (
    <label>
      {label}
      <select name={name}>
        {Object.entries(lifetimes).map(([words, seconds]) => (
          <option key={words} value={seconds}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}
