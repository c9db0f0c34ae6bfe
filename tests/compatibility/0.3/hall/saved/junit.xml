<?xml version="1.0" encoding="utf-8"?>
<testsuites name="situate" tests="5" failures="0" errors="0">
  <testsuite name="traces" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="careful" name="Passes" />
    <testcase classname="careful" name="Paused">
      <system-out>the assumption Resumed was broken at 0.75 s: `eventually [0 s, 0.5 s] occurs resume()` did not hold at 0.25 s, as was clear by 0.75 s; this excuses Arrives (1 pending)</system-out>
    </testcase>
  </testsuite>
  <testsuite name="requirements" tests="3" failures="0" errors="0" skipped="0">
    <properties>
      <property name="tag of Warns" value="H1" />
    </properties>
    <testcase classname="requirements" name="Arrives is tested" />
    <testcase classname="requirements" name="Slow is tested" />
    <testcase classname="requirements" name="Warns is tested" />
  </testsuite>
</testsuites>
