<?xml version="1.0" encoding="utf-8"?>
<testsuites name="situate" tests="4" failures="1" errors="0" skipped="0">
  <testsuite name="traces" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="recordings" name="halts" />
    <testcase classname="recordings" name="rolls-on.bag">
      <failure message="violated: Halts">Halts is violated at 1.001 s with m = mower: `final { m.speed &lt; 0.1 m/s }` did not hold at the deadline (2.001 s) (m.speed = 0.5 m/s)
trace: rolls-on.bag</failure>
    </testcase>
  </testsuite>
  <testsuite name="requirements" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="requirements" name="Gentle is tested" />
    <testcase classname="requirements" name="Halts is tested" />
  </testsuite>
</testsuites>
