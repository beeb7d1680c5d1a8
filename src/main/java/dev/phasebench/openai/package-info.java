/** The wire protocol of an OpenAI-compatible server, as vLLM speaks it: requests, event streams and metrics. */
@NullMarked
package dev.phasebench.openai;

import org.jspecify.annotations.NullMarked;
