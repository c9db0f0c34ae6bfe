"""Results for people and for CI: HTML, JUnit, diagrams and terminal tables."""
