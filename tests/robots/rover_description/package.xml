<?xml version="1.0"?>
<package format="3">
  <name>rover_description</name>
</package>
