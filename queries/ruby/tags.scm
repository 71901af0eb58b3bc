(class name: [(constant) @name (scope_resolution name: (constant) @name)]) @definition.type
(module name: [(constant) @name (scope_resolution name: (constant) @name)]) @definition.type
(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.function
(assignment left: (constant) @name) @definition.value

(call method: (identifier) @reference)
(call receiver: (constant) @reference)
(superclass (constant) @reference)
