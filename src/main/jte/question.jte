@import java.util.Map
@param Map<String, String> question
@if(!question.isEmpty())
  <dl class="question">
    @for(var part : question.entrySet())
      <div><dt>${part.getKey()}</dt><dd>${part.getValue()}</dd></div>
    @endfor
  </dl>
@endif
