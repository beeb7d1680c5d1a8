@import dev.phasebench.page.Report
@import dev.phasebench.report.RunText
@param Report report
@param String style
@param String script
@param String policy
<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="icon" href="data:,">
  <title>${report.title()} · Phasebench</title>
  <style>$unsafe{style}</style>
</head>
<body>
<svg class="markers" aria-hidden="true">
  <defs>
    <circle id="marker-0" r="4"></circle>
    <path id="marker-1" d="M-3.6-3.6h7.2v7.2h-7.2z"></path>
    <path id="marker-2" d="M0-5 4.8 3.6h-9.6z"></path>
    <path id="marker-3" d="M0-5 5 0 0 5-5 0z"></path>
    <path id="marker-4" d="M0 5 4.8-3.6h-9.6z"></path>
  </defs>
</svg>
@if(report.simulated())
  <p class="simulated" role="note">${RunText.SIMULATED}</p>
@endif
<header>
  <h1>${report.title()}</h1>
  <p class="note">Phasebench · ${report.progress()}</p>
</header>
<main>
  @for(var advice : report.advice())
    @template.advice(advice)
  @endfor
  <nav aria-label="Sections">
    @for(int number = 0; number < report.sections().size(); number++)
      <a href="#section-${number}">${report.sections().get(number).title()}</a>
    @endfor
  </nav>
  @for(int number = 0; number < report.sections().size(); number++)
    <section id="section-${number}">
      <h2>${report.sections().get(number).title()}</h2>
      @for(var topic : report.sections().get(number).topics().entrySet())
        @if(!topic.getKey().isEmpty())
          <h3>${topic.getKey()}</h3>
        @endif
        @template.blocks(topic.getValue())
      @endfor
    </section>
  @endfor
</main>
<script type="module">$unsafe{script}</script>
</body>
</html>
