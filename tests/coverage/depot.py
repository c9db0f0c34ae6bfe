"""A small ontology for the tests of criteria and counting."""

DEPOT = """
:Hall a owl:Class .
:Vehicle a owl:Class .
:Cart a owl:Class ; rdfs:subClassOf :Vehicle .
:Truck a owl:Class ; rdfs:subClassOf :Vehicle .
:floor a owl:DatatypeProperty ; rdfs:domain :Hall ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ("dry" "wet" "icy") ] .
:lit a owl:DatatypeProperty ; rdfs:domain :Hall ; rdfs:range xsd:boolean .
:load a owl:DatatypeProperty ; rdfs:domain :Vehicle ; rdfs:range xsd:integer .
:trailer a owl:DatatypeProperty ; rdfs:domain :Truck ; rdfs:range xsd:boolean .
:parkedIn a owl:ObjectProperty ; rdfs:domain :Vehicle ; rdfs:range :Hall .
"""
