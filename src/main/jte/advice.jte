@import dev.phasebench.page.Advice
@param Advice advice
<article class="advice">
  <p class="subject">${advice.subject()}</p>
  <h2>${advice.headline()} <span class="detail">${advice.detail()}</span></h2>
  <dl class="stats">
    @for(var stat : advice.stats())
      <div><dt>${stat.name()}</dt><dd class="value">${stat.value()}</dd><dd class="note">${stat.note()}</dd></div>
    @endfor
  </dl>
  @if(!advice.doubts().isEmpty())
    <ul class="doubts" aria-label="Warnings">
      @for(var doubt : advice.doubts())
        <li>${doubt}</li>
      @endfor
    </ul>
  @endif
  @if(advice.command() != null)
    <div class="command"><code>${advice.command()}</code><button type="button" aria-live="polite">Copy</button></div>
    <p class="certainty">${String.join(" ", advice.certainty())}</p>
  @endif
</article>
