<?xml version="1.0" encoding="utf-8"?>
<testsuites name="situate" tests="6" failures="1" errors="2" skipped="0">
  <testsuite name="traces" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="careless" name="runs/careless/after-message-431bb85bf5/1/trace.jsonl">
      <failure message="violated: net.invalid">net.invalid is violated at 0.02 s: on an invalid input (try with code just too high) it sent opened, but the net permits only refused
trace: runs/careless/after-message-431bb85bf5/1/trace.jsonl</failure>
    </testcase>
  </testsuite>
  <testsuite name="requirements" tests="5" failures="0" errors="2" skipped="0">
    <testcase classname="requirements" name="Opens is tested">
      <error message="Opens is satisfied in no trace" />
    </testcase>
    <testcase classname="requirements" name="net.alive is tested" />
    <testcase classname="requirements" name="net.valid is tested" />
    <testcase classname="requirements" name="net.invalid is tested" />
    <testcase classname="requirements" name="net.recovery is tested">
      <error message="net.recovery is satisfied in no trace" />
    </testcase>
  </testsuite>
</testsuites>
