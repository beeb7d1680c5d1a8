# yaml-language-server: $schema=plan.schema.json
# All four phases on a CPU build of vLLM, with a model and loads small enough for two cores.
name: cpu
engine:
  args: {max-model-len: 512, enforce-eager: true, dtype: float32}
models:
  - name: smollm2
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    variants:
      base: {}
      ngram:
        args:
          speculative-config: {method: ngram, num_speculative_tokens: 3, prompt_lookup_min: 2, prompt_lookup_max: 4}
workload: {input_tokens: 64, output_tokens: 16}
measure: {repeats: 3, requests: 4}
sweep:
  grid:
    - {max-num-seqs: 4, max-num-batched-tokens: [64, 256]}
curve: {concurrency: [2, 4]}
matrix:
  concurrency: [2, 4]
  input_tokens: [48, 96]
  output_tokens: [1, 8]
