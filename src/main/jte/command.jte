@param String command
<div class="command"><code>${command}</code><button type="button" aria-live="polite">Copy</button></div>
