"""One public function for each command: it opens the project and joins the stages."""
