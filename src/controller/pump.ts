/** Runs a step whenever it is woken, never two at once. Wakes during a run cause one more run. */
export class Pump {
  private running: Promise<void> | undefined;
  private again = false;

  constructor(
    private readonly step: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  readonly wake = (): void => {
    this.again = true;
    this.running ??= this.run();
  };

  async rest(): Promise<void> {
    while (this.running) await this.running;
  }

  private async run(): Promise<void> {
    while (this.again) {
      this.again = false;
      await this.step().catch(this.onError);
    }
    this.running = undefined;
  }
}
