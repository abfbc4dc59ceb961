//! The kind and the fields of each of oxc's nodes, in the words that the other languages' grammars use.

use oxc_ast::AstKind as A;
use oxc_ast::ast::{
    Class, Declaration, ExportDefaultDeclarationKind as Exported, Expression, FormalParameters, Function,
    ImportDeclaration, ImportDeclarationSpecifier, PropertyKey, PropertyKind, TSImportType,
    TSImportTypeQualifier, TSMappedType, TSTypeAnnotation, TSTypeParameterDeclaration,
    TSTypeParameterInstantiation, TemplateElement,
};
use oxc_parser::Kind;
use oxc_span::{GetSpan, Span};

use super::marks::Marks;

/// The parts that all kinds of function have, from oxc's node for one.
macro_rules! head {
    ($it:expr) => {
        ($it.type_parameters.as_deref(), &*$it.params, $it.return_type.as_deref())
    };
}
type Head<'n> =
    (Option<&'n TSTypeParameterDeclaration<'n>>, &'n FormalParameters<'n>, Option<&'n TSTypeAnnotation<'n>>);

impl<'a> Marks<'a> {
    /// A node that has no mark leaves its children to its parent.
    pub fn mark(&mut self, node: A<'a>) {
        let parent = self.around.last().copied().unwrap_or(node);
        if let Some(kind) = self.leaf_kind(node, parent) {
            self.leaf(kind, node.span());
        } else if let Some(kind) = plain_kind(node, parent) {
            self.node(kind, node.span());
        } else {
            // It hands any other node to `pattern`, and so on down to `type_part`.
            self.expression(node, node.span());
        }
    }

    fn leaf_kind(&self, node: A, parent: A) -> Option<&'static str> {
        Some(match node {
            // In `as const`, where it is a keyword.
            A::IdentifierReference(it) if it.name == "const" => return None,
            A::IdentifierReference(it) if it.name == "undefined" => "undefined",
            A::IdentifierReference(_) | A::BindingIdentifier(_) if names_a_type(parent, node.span()) => {
                "type_identifier"
            }
            A::IdentifierReference(_) | A::BindingIdentifier(_) => "identifier",
            A::IdentifierName(_) => match self.around[..] {
                [.., A::ImportSpecifier(_) | A::ExportSpecifier(_) | A::ExportAllDeclaration(_)]
                | [.., A::TSTypePredicate(_) | A::TSNamedTupleMember(_)] => "identifier",
                [.., A::TSTypeReference(_), A::TSQualifiedName(_)] => "type_identifier",
                _ => "property_identifier",
            },
            A::ObjectProperty(it) if it.shorthand => "shorthand_property_identifier",
            A::PrivateIdentifier(_) => "private_property_identifier",
            A::LabelIdentifier(_) => "statement_identifier",
            A::JSXIdentifier(_) => "property_identifier",
            A::JSXNamespacedName(_) => "jsx_namespace_name",
            A::Hashbang(_) => "hash_bang_line",
            A::ThisExpression(_) => "this",
            A::Super(_) => "super",
            A::BooleanLiteral(it) if it.value => "true",
            A::BooleanLiteral(_) => "false",
            A::NullLiteral(_) => "null",
            A::NumericLiteral(_) | A::BigIntLiteral(_) => "number",
            A::StringLiteral(_) => "string",
            A::TSThisType(_) => "this_type",
            A::TSAnyKeyword(_)
            | A::TSBigIntKeyword(_)
            | A::TSBooleanKeyword(_)
            | A::TSIntrinsicKeyword(_)
            | A::TSNeverKeyword(_)
            | A::TSNullKeyword(_)
            | A::TSNumberKeyword(_)
            | A::TSObjectKeyword(_)
            | A::TSStringKeyword(_)
            | A::TSSymbolKeyword(_)
            | A::TSUndefinedKeyword(_)
            | A::TSUnknownKeyword(_)
            | A::TSVoidKeyword(_) => "predefined_type",
            _ => return None,
        })
    }

    fn expression(&mut self, node: A<'a>, span: Span) {
        match node {
            A::StaticMemberExpression(it) => self.member(span, it.object.span(), it.property.span),
            A::PrivateFieldExpression(it) => self.member(span, it.object.span(), it.field.span),
            A::JSXMemberExpression(it) => self.member(span, it.object.span(), it.property.span),
            A::TSQualifiedName(it) => self.member(span, it.left.span(), it.right.span),
            A::ComputedMemberExpression(it) => {
                self.node("subscript_expression", span)
                    .field("object", &it.object)
                    .field("index", &it.expression);
            }
            A::CallExpression(it) => self.call(
                ["call_expression", "function"],
                span,
                it.callee.span(),
                it.type_arguments.as_deref(),
            ),
            A::NewExpression(it) => self.call(
                ["new_expression", "constructor"],
                span,
                it.callee.span(),
                it.type_arguments.as_deref(),
            ),
            A::ImportExpression(_) => self.load("import", span),
            A::TSExternalModuleReference(_) => self.load("identifier", span),
            A::TaggedTemplateExpression(it) => {
                self.node("call_expression", span).field("function", &it.tag).field("arguments", &it.quasi);
                self.maybe("type_arguments", it.type_arguments.as_deref());
            }
            A::TemplateLiteral(it) => {
                self.template(["template_string", "template_substitution"], span, &it.quasis)
            }
            A::BinaryExpression(it) => self.infix("binary_expression", it.left.span(), it.right.span()),
            A::LogicalExpression(it) => self.infix("binary_expression", it.left.span(), it.right.span()),
            A::PrivateInExpression(it) => self.infix("binary_expression", it.left.span, it.right.span()),
            A::AssignmentExpression(it) => {
                let is_plain = it.operator.is_assign();
                let kind = if is_plain { "assignment_expression" } else { "augmented_assignment_expression" };
                self.infix(kind, it.left.span(), it.right.span());
            }
            A::UnaryExpression(it) => {
                let sign = self.token_after(span.start);
                self.node("unary_expression", span).field("operator", &sign).field("argument", &it.argument);
            }
            A::ConditionalExpression(it) => {
                self.node("ternary_expression", span).field("condition", &it.test);
                self.field("consequence", &it.consequent).field("alternative", &it.alternate);
            }
            A::ArrowFunctionExpression(it) => {
                self.node("arrow_function", span).head(head!(it)).field("body", &it.body);
            }
            A::ObjectProperty(it) => {
                let key = self.key(&it.key, it.computed);
                match &it.value {
                    Expression::FunctionExpression(function)
                        if it.method || it.kind != PropertyKind::Init =>
                    {
                        self.node("method_definition", span).field("name", &key).function(function)
                    }
                    value => self.node("pair", span).field("key", &key).field("value", value),
                };
            }
            A::JSXOpeningElement(it) => {
                self.node("jsx_opening_element", span).field("name", &it.name);
            }
            A::JSXAttribute(it) => {
                self.node("jsx_attribute", span).field("name", &it.name).maybe("value", it.value.as_ref());
            }
            _ => self.pattern(node, span),
        }
    }

    fn pattern(&mut self, node: A<'a>, span: Span) {
        match node {
            A::AssignmentPattern(it) => self.infix("assignment_pattern", it.left.span(), it.right.span()),
            A::AssignmentTargetWithDefault(it) => {
                self.infix("assignment_pattern", it.binding.span(), it.init.span())
            }
            A::BindingProperty(it) if it.shorthand => {
                self.leaf("shorthand_property_identifier_pattern", it.key.span())
            }
            A::BindingProperty(it) => {
                let key = self.key(&it.key, it.computed);
                self.node("pair_pattern", span).field("key", &key).field("value", &it.value);
            }
            A::AssignmentTargetPropertyProperty(it) => {
                let key = self.key(&it.name, it.computed);
                self.node("pair_pattern", span).field("key", &key).field("value", &it.binding);
            }
            A::AssignmentTargetPropertyIdentifier(it) => {
                it.init.iter().for_each(|init| self.infix("assignment_pattern", it.binding.span, init.span()))
            }
            A::BindingRestElement(it) => {
                self.node("rest_pattern", Span::new(span.start, it.argument.span().end));
            }
            A::FormalParameter(it) => {
                self.node(if it.optional { "optional_parameter" } else { "required_parameter" }, span);
                self.field("pattern", &it.pattern).maybe("type", it.type_annotation.as_deref());
                self.maybe("value", it.initializer.as_deref());
            }
            A::FormalParameterRest(it) => {
                let pattern = Span::new(it.rest.span.start, it.rest.argument.span().end);
                self.node("required_parameter", span).field("pattern", &pattern);
                self.maybe("type", it.type_annotation.as_deref());
            }
            A::TSThisParameter(it) => {
                self.node("required_parameter", span).field("pattern", &it.this_span);
                self.maybe("type", it.type_annotation.as_deref()).leaf("this", it.this_span);
            }
            _ => self.statement(node, span),
        }
    }

    fn statement(&mut self, node: A<'a>, span: Span) {
        match node {
            A::IfStatement(it) => {
                self.node("if_statement", span).field("condition", &it.test);
                self.field("consequence", &it.consequent).maybe("alternative", it.alternate.as_ref())
            }
            A::WhileStatement(it) => {
                self.node("while_statement", span).field("condition", &it.test).field("body", &it.body)
            }
            A::DoWhileStatement(it) => {
                self.node("do_statement", span).field("body", &it.body).field("condition", &it.test)
            }
            A::ForStatement(it) => {
                self.node("for_statement", span).maybe("initializer", it.init.as_ref());
                self.maybe("condition", it.test.as_ref()).field("body", &it.body)
            }
            A::ForInStatement(it) => {
                self.node("for_in_statement", span).field("left", &it.left).field("right", &it.right);
                self.field("body", &it.body)
            }
            A::ForOfStatement(it) => {
                self.node("for_in_statement", span).field("left", &it.left).field("right", &it.right);
                self.field("body", &it.body)
            }
            A::SwitchStatement(it) => {
                let body = self.rest(Kind::LCurly, it.discriminant.span().end, span);
                self.node("switch_statement", span).field("value", &it.discriminant).field("body", &body);
                self.node("switch_body", body)
            }
            A::SwitchCase(it) => self.node("switch_case", span).maybe("value", it.test.as_ref()),
            A::CatchClause(it) => {
                self.node("catch_clause", span).maybe("parameter", it.param.as_ref().map(|own| &own.pattern));
                self.field("body", &*it.body)
            }
            A::ImportDeclaration(it) => self.import(it),
            A::ImportSpecifier(it) => {
                self.node("import_specifier", span).field("name", &it.imported).field("alias", &it.local)
            }
            A::ExportSpecifier(it) => {
                self.node("export_specifier", span).field("name", &it.local).field("alias", &it.exported)
            }
            A::ExportDeclaration(it) => match &it.declaration {
                Declaration::ClassDeclaration(class) => self.export_class(span, class),
                declaration => self.node("export_statement", span).field("declaration", declaration),
            },
            A::ExportDefaultDeclaration(it) => match &it.declaration {
                Exported::ClassDeclaration(class) => self.export_class(span, class),
                Exported::FunctionDeclaration(function) if function.id.is_some() => {
                    self.node("export_statement", span).field("declaration", &**function)
                }
                Exported::TSInterfaceDeclaration(interface) => {
                    self.node("export_statement", span).field("declaration", &**interface)
                }
                value => self.node("export_statement", span).field("value", value),
            },
            A::TSExportAssignment(it) => self.node("export_statement", span).field("value", &it.expression),
            A::ExportNamedDeclaration(_) => {
                let clause = self.braces(span);
                self.node("export_statement", span).node("export_clause", clause)
            }
            A::ExportFromDeclaration(it) => {
                let clause = self.braces(span);
                self.node("export_statement", span).field("source", &it.source).node("export_clause", clause)
            }
            A::ExportAllDeclaration(it) => self
                .node("export_statement", span)
                .field("source", &it.source)
                .maybe("alias", it.exported.as_ref()),
            _ => {
                self.declaration(node, span);
                self
            }
        };
    }

    fn declaration(&mut self, node: A<'a>, span: Span) {
        match node {
            A::VariableDeclarator(it) => {
                self.node("variable_declarator", span).field("name", &it.id);
                self.maybe("type", it.type_annotation.as_deref()).maybe("value", it.init.as_ref())
            }
            A::TSImportEqualsDeclaration(it) => {
                self.node("import_alias", span).field("name", &it.id).field("value", &it.module_reference)
            }
            A::Function(it) => {
                let kind = match self.around.last() {
                    // The method stands for it.
                    Some(A::MethodDefinition(own)) if own.value.span == span => return,
                    Some(A::ObjectProperty(own)) if own.method || own.kind != PropertyKind::Init => return,
                    _ if it.body.is_none() => "function_signature",
                    _ if it.is_expression() || it.id.is_none() => "function_expression",
                    _ => "function_declaration",
                };
                self.node(kind, span).maybe("name", it.id.as_ref()).function(it)
            }
            A::Class(it) => {
                self.node(
                    if it.is_expression() || it.id.is_none() { "class" } else { "class_declaration" },
                    span,
                );
                self.maybe("name", it.id.as_ref()).maybe("type_parameters", it.type_parameters.as_deref());
                self.maybe("base", it.heritage.as_ref().map(|base| &base.expression)).field("body", &*it.body)
            }
            A::MethodDefinition(it) => {
                let key = self.key(&it.key, it.computed);
                self.node(
                    if it.value.body.is_some() { "method_definition" } else { "method_signature" },
                    span,
                );
                self.field("name", &key).function(&it.value)
            }
            A::PropertyDefinition(it) => {
                let key = self.key(&it.key, it.computed);
                self.node("field_definition", span).field("name", &key);
                self.maybe("type", it.type_annotation.as_deref()).maybe("value", it.value.as_ref())
            }
            A::AccessorProperty(it) => {
                let key = self.key(&it.key, it.computed);
                self.node("field_definition", span).field("name", &key);
                self.maybe("type", it.type_annotation.as_deref()).maybe("value", it.value.as_ref())
            }
            A::TSInterfaceDeclaration(it) => {
                self.node("interface_declaration", span).field("name", &it.id).field("body", &*it.body);
                it.extends
                    .iter()
                    .fold(self, |marks, base| marks.field("base", base))
                    .maybe("type_parameters", it.type_parameters.as_deref())
            }
            A::TSTypeAliasDeclaration(it) => {
                self.node("type_alias_declaration", span).field("name", &it.id);
                self.maybe("type_parameters", it.type_parameters.as_deref())
                    .field("value", &it.type_annotation)
            }
            A::TSEnumDeclaration(it) => {
                self.node("enum_declaration", span).field("name", &it.id).field("body", &it.body)
            }
            A::TSEnumMember(it) => {
                self.node("enum_member", span).field("name", &it.id).maybe("value", it.initializer.as_ref())
            }
            A::TSNamespaceDeclaration(it) => {
                self.node("namespace_declaration", span).field("name", &it.id).field("body", &it.body)
            }
            A::TSExternalModuleDeclaration(it) => self
                .node("namespace_declaration", span)
                .field("name", &it.id)
                .maybe("body", it.body.as_deref()),
            _ => {
                self.type_part(node, span);
                self
            }
        };
    }

    fn type_part(&mut self, node: A<'a>, span: Span) {
        match node {
            A::TSTypeReference(it) => self.generic(span, it.type_name.span(), it.type_arguments.as_deref()),
            A::TSInterfaceHeritage(it) => {
                self.generic(span, it.type_name.span(), it.type_arguments.as_deref())
            }
            A::TSClassImplements(it) => {
                self.generic(span, it.expression.span(), it.type_arguments.as_deref())
            }
            // The parser's tokens lack the first half of `<<`.
            A::TSTypeParameterInstantiation(_) => {
                self.node("type_arguments", span).sign("<", Span::sized(span.start, 1))
            }
            A::TSImportType(it) => self.import_type(it),
            A::TSMappedType(it) => self.mapped_type(it),
            A::TSTemplateLiteralType(it) => {
                self.template(["template_literal_type", "template_type"], span, &it.quasis)
            }
            A::TSTypeParameter(it) => {
                self.node("type_parameter", span).field("name", &it.name);
                self.maybe("constraint", it.constraint.as_ref()).maybe("value", it.default.as_ref());
            }
            A::TSConditionalType(it) => {
                self.node("conditional_type", span)
                    .field("constraint", &it.extends_type)
                    .field("consequence", &it.true_type);
                self.field("alternative", &it.false_type);
            }
            A::TSNamedTupleMember(it) => {
                self.node("tuple_member", span).field("name", &it.label).field("type", &it.element_type);
            }
            A::TSPropertySignature(it) => {
                let key = self.key(&it.key, it.computed);
                self.node("property_signature", span)
                    .field("name", &key)
                    .maybe("type", it.type_annotation.as_deref());
            }
            A::TSMethodSignature(it) => {
                let key = self.key(&it.key, it.computed);
                self.node("method_signature", span).field("name", &key).head(head!(it));
            }
            A::TSIndexSignature(it) => {
                let name = self.token_after(it.parameter.span.start);
                self.node("index_signature", span).field("name", &name).field("type", &*it.type_annotation);
                self.field("index_type", &*it.parameter.type_annotation).leaf("identifier", name);
            }
            A::TSCallSignatureDeclaration(it) => _ = self.node("call_signature", span).head(head!(it)),
            A::TSConstructSignatureDeclaration(it) => _ = self.node("call_signature", span).head(head!(it)),
            A::TSFunctionType(it) => {
                self.node("function_type", span).head((it.type_parameters.as_deref(), &it.params, None));
                self.field("return_type", &it.return_type.type_annotation);
            }
            A::TSConstructorType(it) => {
                self.node("function_type", span).head((it.type_parameters.as_deref(), &it.params, None));
                self.field("return_type", &it.return_type.type_annotation);
            }
            _ => {}
        }
    }

    fn head(&mut self, (generics, parameters, result): Head) -> &mut Self {
        self.maybe("type_parameters", generics).field("parameters", parameters).maybe("return_type", result)
    }

    fn function(&mut self, function: &Function) -> &mut Self {
        self.head(head!(function)).maybe("body", function.body.as_deref())
    }

    /// The span of a key, with its brackets.
    fn key(&mut self, key: &PropertyKey, is_computed: bool) -> Span {
        if !is_computed {
            return key.span();
        }
        let span = self.token_before(key.span().start).merge(self.token_after(key.span().end));
        self.node("computed_property_name", span);
        span
    }

    fn member(&mut self, span: Span, object: Span, property: Span) {
        self.node("member_expression", span).field("object", &object).field("property", &property);
    }

    fn infix(&mut self, kind: &'static str, left: Span, right: Span) {
        let sign = self.token_after(left.end);
        self.node(kind, left.merge(right))
            .field("left", &left)
            .field("operator", &sign)
            .field("right", &right);
    }

    /// The end of `span`, from the first token of this kind after `offset`. Empty if there is none.
    fn rest(&self, kind: Kind, offset: u32, span: Span) -> Span {
        Span::new(self.find(kind, Span::new(offset, span.end)).map_or(span.end, |it| it.start), span.end)
    }

    /// The first pair of braces in `span`, which has no other pair in it. Empty if there is none.
    fn braces(&self, span: Span) -> Span {
        let pair = self.find(Kind::LCurly, span).zip(self.find(Kind::RCurly, span));
        pair.map_or(Span::empty(span.end), |(opening, closing)| opening.merge(closing))
    }

    fn call(
        &mut self,
        [kind, role]: [&'static str; 2],
        span: Span,
        callee: Span,
        types: Option<&TSTypeParameterInstantiation>,
    ) {
        let arguments = self.rest(Kind::LParen, types.map_or(callee, GetSpan::span).end, span);
        self.node(kind, span)
            .field(role, &callee)
            .maybe("type_arguments", types)
            .field("arguments", &arguments);
        self.node("arguments", arguments);
    }

    /// `import(…)` or `require(…)`, as a call of a word of this kind.
    fn load(&mut self, kind: &'static str, span: Span) {
        let word = self.token_after(span.start);
        self.call(["call_expression", "function"], span, word, None);
        self.leaf(kind, word);
    }

    fn template(&mut self, [kind, hole]: [&'static str; 2], span: Span, texts: &[TemplateElement]) {
        self.node(kind, span);
        for [before, after] in texts.array_windows() {
            self.node(hole, Span::new(before.span.end, after.span.start));
        }
    }

    fn import(&mut self, import: &ImportDeclaration) -> &mut Self {
        self.node("import_statement", import.span).field("source", &import.source);
        let Some(names) = &import.specifiers else { return self };
        let before_source = Span::new(import.span.start, import.source.span.start);
        let list = self.braces(before_source);
        let start = match names.first() {
            None | Some(ImportDeclarationSpecifier::ImportSpecifier(_)) => list.start,
            Some(first) => first.span().start,
        };
        let end = self.token_before(self.token_before(before_source.end).start).end;
        self.node("import_clause", Span::new(start.min(end), end)).node("named_imports", list)
    }

    /// Its decorators may stand before `export`.
    fn export_class(&mut self, span: Span, class: &Class) -> &mut Self {
        let span = class.decorators.first().map_or(span, |first| first.span.merge(span));
        self.node("export_statement", span)
            .field(if class.id.is_some() { "declaration" } else { "value" }, class)
    }

    fn generic(&mut self, span: Span, name: Span, types: Option<&TSTypeParameterInstantiation>) {
        if let Some(types) = types {
            self.node("generic_type", span).field("name", &name).field("type_arguments", types);
        }
    }

    /// `import("a").B<C>` has the parts that it would have as an expression.
    fn import_type(&mut self, import: &TSImportType) {
        let types = import.type_arguments.as_deref();
        let mut name = import.span;
        name.end = types.map_or(name.end, |types| self.token_before(types.span.start).end);
        self.generic(import.span, name, types);
        let mut qualifier = import.qualifier.as_ref();
        while let Some(last) = qualifier {
            let property = self.token_before(name.end);
            let object =
                Span::new(name.start, self.token_before(self.token_before(property.start).start).end);
            self.member(name, object, property);
            name = object;
            qualifier =
                if let TSImportTypeQualifier::QualifiedName(it) = last { Some(&it.left) } else { None };
        }
        self.load("import", name);
    }

    /// It is a type with one index signature.
    fn mapped_type(&mut self, mapped: &TSMappedType) {
        let span = mapped.span;
        let inside = self.token_after(span.start + 1).merge(self.token_before(span.end - 1));
        self.node("object_type", span).node("index_signature", inside).field("key", &mapped.key);
    }
}

/// Whether the identifier at `span` in `parent` is the name of a type.
fn names_a_type(parent: A, span: Span) -> bool {
    match parent {
        A::Class(class) => class.id.as_ref().is_some_and(|name| name.span == span),
        A::TSTypeReference(_) | A::TSInterfaceHeritage(_) | A::TSClassImplements(_) => true,
        A::TSInterfaceDeclaration(_) | A::TSTypeAliasDeclaration(_) => true,
        A::TSTypeParameter(_) | A::TSMappedType(_) => true,
        _ => false,
    }
}

/// The kind of a node that has no fields.
fn plain_kind(node: A, parent: A) -> Option<&'static str> {
    Some(match node {
        A::RegExpLiteral(_) => "regex",
        A::ArrayExpression(_) => "array",
        A::ObjectExpression(_) => "object",
        A::SpreadElement(_) => "spread_element",
        A::ImportMeta(_) | A::NewTarget(_) => "meta_property",
        A::UpdateExpression(_) => "update_expression",
        A::SequenceExpression(_) => "sequence_expression",
        A::AwaitExpression(_) => "await_expression",
        A::YieldExpression(_) => "yield_expression",
        A::ParenthesizedExpression(_) => "parenthesized_expression",
        A::TSAsExpression(_) => "as_expression",
        A::TSSatisfiesExpression(_) => "satisfies_expression",
        A::TSTypeAssertion(_) => "type_assertion",
        A::TSNonNullExpression(_) => "non_null_expression",
        A::TSInstantiationExpression(_) => "instantiation_expression",
        A::JSXElement(_) | A::JSXFragment(_) => "jsx_element",
        A::JSXOpeningFragment(_) => "jsx_opening_element",
        A::JSXClosingElement(_) | A::JSXClosingFragment(_) => "jsx_closing_element",
        A::JSXExpressionContainer(_) | A::JSXSpreadAttribute(_) | A::JSXSpreadChild(_) => "jsx_expression",

        A::ArrayPattern(_) | A::ArrayAssignmentTarget(_) => "array_pattern",
        A::ObjectPattern(_) | A::ObjectAssignmentTarget(_) => "object_pattern",
        A::AssignmentTargetRest(_) => "rest_pattern",
        A::FormalParameters(_) => "formal_parameters",

        A::BlockStatement(_) | A::FunctionBody(_) | A::TSModuleBlock(_) => "statement_block",
        A::ExpressionStatement(_) | A::Directive(_) => "expression_statement",
        A::VariableDeclaration(it) if it.kind.is_var() => "variable_declaration",
        A::VariableDeclaration(_) => "lexical_declaration",
        A::EmptyStatement(_) => "empty_statement",
        A::BreakStatement(_) => "break_statement",
        A::ContinueStatement(_) => "continue_statement",
        A::ReturnStatement(_) => "return_statement",
        A::ThrowStatement(_) => "throw_statement",
        A::TryStatement(_) => "try_statement",
        A::WithStatement(_) => "with_statement",
        A::LabeledStatement(_) => "labeled_statement",
        A::DebuggerStatement(_) => "debugger_statement",
        A::ImportNamespaceSpecifier(_) => "namespace_import",
        A::WithClause(_) => "import_attributes",
        A::TSNamespaceExportDeclaration(_) => "global_export",
        A::TSGlobalDeclaration(_) => "global_block",

        A::Decorator(_) => "decorator",
        A::ClassBody(_) => "class_body",
        A::StaticBlock(_) => "class_static_block",
        A::TSEnumBody(_) => "enum_body",
        A::TSInterfaceBody(_) => "interface_body",

        A::TSTypeAnnotation(_) => match parent {
            A::TSFunctionType(_) | A::TSConstructorType(_) | A::TSTypePredicate(_) => return None,
            _ => "type_annotation",
        },
        A::TSTypeLiteral(_) => "object_type",
        A::TSLiteralType(_) => "literal_type",
        A::TSUnionType(_) => "union_type",
        A::TSIntersectionType(_) => "intersection_type",
        A::TSParenthesizedType(_) => "parenthesized_type",
        A::TSTypeOperator(_) => "operator_type",
        A::TSArrayType(_) => "array_type",
        A::TSIndexedAccessType(_) => "lookup_type",
        A::TSTupleType(_) => "tuple_type",
        A::TSOptionalType(_) => "optional_type",
        A::TSRestType(_) => "rest_type",
        A::TSInferType(_) => "infer_type",
        A::TSTypeQuery(_) => "type_query",
        A::TSTypePredicate(_) => "type_predicate",
        A::TSTypeParameterDeclaration(_) => "type_parameters",
        _ => return None,
    })
}
