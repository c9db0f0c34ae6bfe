"""The front end for vocabularies: OWL or Ecore in, a metamodel out, and Ecore and XMI back out."""
