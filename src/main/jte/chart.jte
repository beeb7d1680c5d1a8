@import dev.phasebench.page.Chart
@param Chart chart
!{var x = chart.x();}
!{var y = chart.y();}
<figure class="chart">
  <figcaption>${chart.title()}</figcaption>
  <p class="axis">${y.title()}</p>
  <svg role="img" aria-label="${chart.title()}">
    @for(var tick : y.ticks())
      <line class="grid" x2="100%" y1="${y.fromTop(tick.value())}" y2="${y.fromTop(tick.value())}"></line>
      <text x="-8" y="${y.fromTop(tick.value())}" dy="4" text-anchor="end">${tick.label()}</text>
    @endfor
    @for(var tick : x.ticks())
      <line class="grid" y2="100%" x1="${x.fromLeft(tick.value())}" x2="${x.fromLeft(tick.value())}"></line>
      <text x="${x.fromLeft(tick.value())}" y="100%" dy="18" text-anchor="middle">${tick.label()}</text>
    @endfor
    @if(chart.objective() != null)
      <line class="objective" y2="100%" x1="${x.fromLeft(chart.objective())}" x2="${x.fromLeft(chart.objective())}"></line>
      <text class="label" x="${x.fromLeft(chart.objective())}" y="100%" dx="-6" dy="-8" text-anchor="end">objective</text>
    @endif
    @for(var line : chart.lines())
      <g class="${line.series().classes()}${line.faint() ? " faint" : ""}" data-series="${line.series().number()}">
        @for(int next = 1; next < line.dots().size(); next++)
          !{var from = line.dots().get(next - 1);}
          !{var to = line.dots().get(next);}
          <line x1="${x.fromLeft(from.x())}" y1="${y.fromTop(from.y())}" x2="${x.fromLeft(to.x())}" y2="${y.fromTop(to.y())}"></line>
        @endfor
        @for(var dot : line.dots())
          !{var left = x.fromLeft(dot.x());}
          !{var top = y.fromTop(dot.y());}
          @if(chart.markers() || dot == line.dots().get(line.dots().size() / 2))
            <g>
              <title>${dot.tip().isEmpty() ? line.series().name() : dot.tip()}</title>
              <line x1="${left}" x2="${left}" y1="${y.fromTop(dot.y() - dot.halfWidth())}" y2="${y.fromTop(dot.y() + dot.halfWidth())}"></line>
              <circle class="${dot.best() ? "ring" : "reach"}" cx="${left}" cy="${top}" r="10"></circle>
              <use href="${line.series().marker()}" x="${left}" y="${top}"></use>
              @if(dot.winner())
                <text class="label" x="${left}" y="${top}" dy="-15" text-anchor="middle">winner</text>
              @endif
            </g>
          @endif
        @endfor
      </g>
    @endfor
  </svg>
  <p class="axis below">${x.title()}</p>
</figure>
