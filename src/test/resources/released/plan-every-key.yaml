# No value here is a default.
$schema: plan.schema.json
x-anchor: &limits {max-model-len: 4k}
name: every-key
gpus: [1, 2]
default_model: second
phases: [smoke, sweep, curve, verify, single, matrix, rate, soak, offline, context]
engine:
  command: [python, -m, vllm, serve]
  args: {<<: *limits, enforce_eager: true, enable-prefix-caching: false, cudagraph-capture-sizes: [1, 2], port: 9000}
  env: {A: 1, B: two}
  start_timeout: 1h30m
  stall_timeout: 90s
weights: {cleanup: true, max_disk: 200GB}
hub: {dataset: me/results, private: false, interval: 10m}
cost: {gpu_hour: 2.5}
slurm: {args: {partition: gpu, exclusive: true}, poll: 10s}
slo:
  {mean_ttft_ms: 1, median_ttft_ms: 2, p90_ttft_ms: 3, p99_ttft_ms: 4, mean_tpot_ms: 5, median_tpot_ms: 6,
   p90_tpot_ms: 7, p99_tpot_ms: 8, mean_itl_ms: 9, median_itl_ms: 10, p90_itl_ms: 11, p99_itl_ms: 12,
   mean_e2el_ms: 13, median_e2el_ms: 14, p90_e2el_ms: 15, p99_e2el_ms: 16}
workload:
  prompts: random
  input_tokens: {min: 100, max: 200}
  output_tokens: 50
  prefix_tokens: 16
  api: chat
  temperature: 0.5
  extra_body: {top_k: 20, ignore_eos: null}
measure: {precision: 5%, min_time: 20s, max_time: 1m, launches: 2}
sweep: {concurrency: 4, screen: true, grid: [{max-num-seqs: [8, 16], max-num-batched-tokens: 1024}]}
curve: {concurrency: [2, 4]}
matrix: {concurrency: [3], input_tokens: [30, 40], output_tokens: 5}
rate: {requests_per_second: [0.5, 2], duration: 1m}
offline: {requests: 10, input_tokens: 20, output_tokens: 30, max_num_batched_tokens: 4096}
context: {grid: {max-num-seqs: 2, gpu-memory-utilization: [0.8]}}
single:
  {prompts: [hard, mine.jsonl], runs: 2, warmups: 1, thinking: "on", temperature: 0.1, max_tokens: {hard: 99},
   prefill_tokens: [100]}
verify:
  {stress: true, temperature: 0.2, max_tokens: 64, min_acceptance: 1.5, min_variety: 0.2, min_chunks: 2,
   min_reasoning_tokens: 10}
soak:
  {conversations: 3, turns: 2, concurrency: 4, duration: 90s, context_tokens: 400, max_tokens: 8, temperature: 0.3,
   max_empty: 1, max_memory_growth_mib: 100, min_retention: 0.5, max_ttft_drift: 3}
models:
  - model: org/first
    args: {tensor-parallel-size: 2}
    env: {B: null}
    variants:
      base: {}
      mtp: {args: {speculative-config: {method: mtp, num_speculative_tokens: 2}, enforce-eager: null}, env: {C: 3}}
      installed: {skip: true, engine: {install: [vllm==0.35.0]}}
      container: {engine: {image: vllm/vllm-openai:v0.35.0, container_args: [--ipc=host]}}
  - name: second
    model: ./local
    skip: true
    engine: {simulated: true}
    workload: {prompts: rows.jsonl, prefix_tokens: null}
    measure: {repeats: 2, requests: 10}
    slo: {p99_ttft_ms: 2000}
    sweep: {screen: false, grid: {max-num-seqs: 4, env: {D: [1, 2]}}}
    curve: {concurrency: 1}
    matrix: {concurrency: 1}
    rate: {duration: 2m}
    offline: {requests: 5}
    context: {grid: {max-num-seqs: 3}}
    single: {runs: 3}
    verify: {stress: false}
    soak: {turns: 9}
