<?xml version="1.0" encoding="utf-8"?>
<testsuites name="situate" tests="7" failures="4" errors="0" skipped="0">
  <testsuite name="traces" tests="4" failures="4" errors="0" skipped="0">
    <testcase classname="hasty" name="runs/hasty/t0cb176070c/1/trace.jsonl">
      <failure message="violated: Slow">Slow is violated at 0.25 s with c = cart, p = visitor: `c.speed &lt;= 0.3 m/s` did not hold at 0.25 s (c.speed = 0.4965 m/s)
trace: runs/hasty/t0cb176070c/1/trace.jsonl</failure>
    </testcase>
    <testcase classname="hasty" name="runs/hasty/td9f6adf4cc/1/trace.jsonl">
      <failure message="violated: Slow">Slow is violated at 0.25 s with c = cart, p = p: `c.speed &lt;= 0.3 m/s` did not hold at 0.25 s (c.speed = 0.4965 m/s)
trace: runs/hasty/td9f6adf4cc/1/trace.jsonl</failure>
    </testcase>
    <testcase classname="hasty" name="runs/hasty/te871d63517/1/trace.jsonl">
      <failure message="violated: Slow">Slow is violated at 0.25 s with c = cart, p = p: `c.speed &lt;= 0.3 m/s` did not hold at 0.25 s (c.speed = 0.4965 m/s)
trace: runs/hasty/te871d63517/1/trace.jsonl</failure>
    </testcase>
    <testcase classname="recordings" name="drive.csv">
      <failure message="violated: Horn">Horn [H1] [ISO 3691-4] is violated at 0.5 s with c = cart, p = anna: `SUT -&gt; Horn: horn(p)` did not come by the deadline (1 s); `interim { not (c nearBy p) }` did not hold by the deadline (1 s) (distance(c, p) = 1.5 m)
trace: drive.csv</failure>
    </testcase>
  </testsuite>
  <testsuite name="requirements" tests="3" failures="0" errors="0" skipped="0">
    <testcase classname="requirements" name="Horn is tested">
      <properties>
        <property name="tag" value="H1" />
        <property name="tag" value="ISO 3691-4" />
      </properties>
    </testcase>
    <testcase classname="requirements" name="Obeys is tested" />
    <testcase classname="requirements" name="Slow is tested" />
  </testsuite>
</testsuites>
