# yaml-language-server: $schema=plan.schema.json
# All four phases on the simulated engine, in under a minute. It needs no GPU and no model.
name: demo
engine:
  simulated: true
  args:
    max-model-len: 2048
    sim-time-scale: 0.5       # twice as fast as the GPU that the simulator is fitted to
models:
  - name: demo-4b
    model: demo/4b
    variants:
      base: {}
      mtp:
        args: {speculative-config: {method: mtp, num_speculative_tokens: 2}}
workload: {input_tokens: 256, output_tokens: 32}
measure: {repeats: 3, requests: 24}
sweep:
  grid:
    - {max-num-seqs: [8, 16], max-num-batched-tokens: [64, 2048]}
curve: {concurrency: [4, 8, 16]}
matrix:
  concurrency: [4, 16]
  input_tokens: [128, 512]
  output_tokens: [1, 32]
