@import dev.phasebench.page.Bars
@param Bars bars
!{var axis = bars.axis();}
<figure class="bars">
  @if(!bars.title().isEmpty())
    <figcaption>${bars.title()}</figcaption>
  @endif
  @for(var bar : bars.bars())
    <span class="name">${bar.label()}</span>
    <svg class="${bar.series().classes()}${bar.strong() ? "" : " pale"}" aria-hidden="true">
      <rect y="15%" height="70%" rx="2" width="${axis.fromLeft(bar.value())}"></rect>
      @if(bar.halfWidth() > 0)
        !{var low = axis.fromLeft(bar.value() - bar.halfWidth());}
        !{var high = axis.fromLeft(bar.value() + bar.halfWidth());}
        <line x1="${low}" x2="${high}" y1="50%" y2="50%"></line>
        <line x1="${low}" x2="${low}" y1="30%" y2="70%"></line>
        <line x1="${high}" x2="${high}" y1="30%" y2="70%"></line>
      @endif
    </svg>
    <span class="figure">${bar.text()}</span>
  @endfor
  <svg class="scale" aria-hidden="true">
    @for(var tick : axis.ticks())
      <text x="${axis.fromLeft(tick.value())}" y="15" text-anchor="middle">${tick.label()}</text>
    @endfor
  </svg>
  <p class="axis below">${axis.title()}</p>
</figure>
