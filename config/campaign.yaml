# yaml-language-server: $schema=plan.schema.json
# The models, variants and grids of a real overnight sweep. Its log gives short names only, so check the Hub ids and
# draft lengths against your vLLM before you rent a GPU: `--phases smoke` does that for every target.
name: campaign
engine:
  args: {max-model-len: 16384}
x-mtp: &mtp
  args: {speculative-config: {method: mtp, num_speculative_tokens: 2}}
models:
  - name: qwen3.6-27b-fp8
    model: Qwen/Qwen3.6-27B-FP8
    variants:
      base: {}
      mtp: *mtp
    sweep:
      grid:
        - {max-num-seqs: 16, max-num-batched-tokens: [4096, 6144]}
        - {max-num-seqs: 32, max-num-batched-tokens: [8192, 12288]}
        - {max-num-seqs: 64, max-num-batched-tokens: [16384, 24576]}
  - name: qwen3.6-35b-a3b-fp8
    model: Qwen/Qwen3.6-35B-A3B-FP8
    variants:
      base: {}
      mtp: *mtp
      dflash:
        args: {speculative-config: {method: dflash, model: z-lab/Qwen3.6-35B-A3B-DFlash, num_speculative_tokens: 7}}
  - name: qwen3.5-4b
    model: Qwen/Qwen3.5-4B
    variants:
      base: {}
      mtp: *mtp
      dflash:
        args: {speculative-config: {method: dflash, model: z-lab/Qwen3.5-4B-DFlash, num_speculative_tokens: 7}}
  - name: muse-glimmer-30b
    model: meta-models/Muse-Glimmer-30B
    variants:
      base: {}
      dflash:
        args:
          speculative-config: {method: dflash, model: meta-models/Muse-Glimmer-30B-assistant, num_speculative_tokens: 7}
sweep:
  concurrency: 32
  grid:
    - {max-num-seqs: 32, max-num-batched-tokens: [8192, 12288, 16384]}
    - {max-num-seqs: 64, max-num-batched-tokens: [16384, 24576, 32768]}
curve: {concurrency: [8, 16, 24, 32, 48, 64]}
matrix:
  concurrency: [16, 32, 48, 64]
  input_tokens: [1024, 2048]
  output_tokens: [1, 10, 50, 100, 250, 500]
