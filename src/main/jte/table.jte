@import dev.phasebench.report.Table
@param Table table
<div class="scroll" tabindex="0">
  <table class="plain">
    <thead><tr>@for(var heading : table.headings())<th>${heading}</th>@endfor</tr></thead>
    <tbody>
      @for(var row : table.body())
        <tr>@for(var cell : row)<td class="${cell.length() > 48 ? "long" : null}">${cell}</td>@endfor</tr>
      @endfor
    </tbody>
  </table>
</div>
