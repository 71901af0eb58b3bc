(function_definition name: (identifier) @name) @definition.function
(class_definition name: (identifier) @name) @definition.type
(module (expression_statement (assignment left: (identifier) @name) @definition.value))

(call function: (identifier) @reference)
(attribute attribute: (identifier) @reference)
(attribute object: (identifier) @reference)
(import_from_statement name: (dotted_name (identifier) @reference))
(class_definition superclasses: (argument_list (identifier) @reference))
