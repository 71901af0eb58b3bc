(class_specifier name: (type_identifier) @name body: (_)) @definition.type
(alias_declaration name: (type_identifier) @name) @definition.type
(function_declarator declarator: (field_identifier) @name) @definition.function
(function_declarator declarator: (qualified_identifier name: (identifier) @name)) @definition.function
(function_declarator declarator: (qualified_identifier name: (qualified_identifier name: (identifier) @name))) @definition.function

(call_expression function: (qualified_identifier name: (identifier) @reference))
(namespace_identifier) @reference
