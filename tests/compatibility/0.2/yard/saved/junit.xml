<?xml version="1.0" encoding="utf-8"?>
<testsuites name="situate" tests="5" failures="3" errors="0">
  <testsuite name="traces" tests="3" failures="3" errors="0" skipped="0">
    <testcase classname="hasty" name="StepsOut">
      <failure message="violated: Slow">Slow is violated at 0.25 s with c = cart, p = site: `c.speed &lt;= 0.3 m/s` did not hold at 0.25 s (c.speed = 0.4972 m/s)
trace: runs/hasty/t12f80677e3/1/trace.jsonl</failure>
    </testcase>
    <testcase classname="hasty" name="runs/hasty/t15f3a354c7/1/trace.jsonl">
      <failure message="violated: Slow">Slow is violated at 0.25 s with c = cart, p = visitor1: `c.speed &lt;= 0.3 m/s` did not hold at 0.25 s (c.speed = 0.4972 m/s)
trace: runs/hasty/t15f3a354c7/1/trace.jsonl</failure>
    </testcase>
    <testcase classname="hasty" name="runs/hasty/t783956654c/1/trace.jsonl">
      <failure message="violated: Slow">Slow is violated at 1.5 s with c = cart, p = visitor1: `c.speed &lt;= 0.3 m/s` did not hold at 1.5 s (c.speed = 0.5 m/s)
trace: runs/hasty/t783956654c/1/trace.jsonl</failure>
    </testcase>
  </testsuite>
  <testsuite name="requirements" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="requirements" name="Horn is tested" />
    <testcase classname="requirements" name="Slow is tested" />
  </testsuite>
</testsuites>
