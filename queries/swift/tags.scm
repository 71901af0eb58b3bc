(class_declaration name: (type_identifier) @name) @definition.type
(protocol_declaration name: (type_identifier) @name) @definition.type
(typealias_declaration name: (type_identifier) @name) @definition.type
(function_declaration name: (simple_identifier) @name) @definition.function
(protocol_function_declaration name: (simple_identifier) @name) @definition.function
(init_declaration "init" @name) @definition.function
(source_file (property_declaration name: (pattern (simple_identifier) @name)) @definition.value)

(call_expression (simple_identifier) @reference)
(navigation_suffix suffix: (simple_identifier) @reference)
(user_type (type_identifier) @reference)
