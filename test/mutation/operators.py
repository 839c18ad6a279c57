"""Makes every small change to a module that a slip of the hand could, and applies one in place."""

import ast
import copy
import inspect
import sys
from collections import Counter
from dataclasses import dataclass
from types import CodeType, ModuleType

_OPERATORS = {
    ast.Lt: (ast.LtE, ast.GtE), ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE), ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,), ast.NotEq: (ast.Eq,), ast.Is: (ast.IsNot,), ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,), ast.NotIn: (ast.In,), ast.And: (ast.Or,), ast.Or: (ast.And,),
    ast.Add: (ast.Sub,), ast.Sub: (ast.Add,), ast.Mult: (ast.Div,), ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Mult,), ast.Mod: (ast.Mult,), ast.Pow: (ast.Mult,),
    ast.BitAnd: (ast.BitOr,), ast.BitOr: (ast.BitAnd,),
}  # fmt: skip
_PAIRS = ("min", "max"), ("minimum", "maximum"), ("any", "all"), ("argmin", "argmax")
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS} | {"fmax": "fmin"}
_ENUMS = "Response", "Grant", "Mode", "Phase"
_NOT_CODE = "annotation", "returns", "decorator_list", "bases", "format_spec"


@dataclass(frozen=True)
class Mutant:
    name: str
    """Such as `guard.GuardStage.finished: now >= self._exit_at => now > self._exit_at`."""
    module: ModuleType
    lines: range | None
    """A test must run one of them to notice. None outside a function."""
    path: tuple
    """From the module's tree to the node: a field and an index for each level."""
    replacement: ast.AST

    def apply(self):
        """For the rest of this process. Classes stay the same objects, and get the new code."""
        tree = ast.parse(inspect.getsource(self.module))
        _replace(tree, self.path, self.replacement)
        ast.fix_missing_locations(tree)
        nodes = _along(tree, self.path)
        if function := next((n for n in nodes if isinstance(n, ast.FunctionDef)), None):
            self._replace_function(tree, function, nodes[1])
        else:
            self._replace_constants(tree)

    def _replace_function(self, tree, function, outermost):
        names, code = vars(self.module), compile(tree, self.module.__file__, "exec")
        target = names[outermost.name]
        if outermost is not function:
            code, target = _inner_code(code, outermost.name), vars(target)[function.name]
        for wrapped in "fget", "func", "__func__", "__wrapped__":
            target = getattr(target, wrapped, target)
        target.__code__ = _inner_code(code, function.name)
        target.__defaults__ = tuple(eval(ast.unparse(d), names) for d in function.args.defaults)

    def _replace_constants(self, tree):
        names, before = vars(self.module), dict(vars(self.module))
        first = self.path[0][1]
        first -= isinstance(tree.body[first], ast.For)  # the table that it fills is made anew
        tree.body = [s for s in tree.body[first:] if isinstance(s, ast.Assign | ast.For)]
        exec(compile(tree, self.module.__file__, "exec"), names)
        changed = {name: old for name, old in before.items() if names[name] is not old}
        for module in list(sys.modules.values()):
            imported = getattr(module, "__dict__", {})
            for name in changed.keys() & imported.keys():
                if imported[name] is changed[name]:
                    imported[name] = names[name]


def mutants_of(module):
    tree, seen = ast.parse(inspect.getsource(module)), Counter()
    for path, node in _walk(tree, ()):
        nodes = _along(tree, path)
        scopes = [n for n in nodes if isinstance(n, ast.ClassDef | ast.FunctionDef)]
        if scopes and isinstance(scopes[-1], ast.ClassDef):
            continue  # the fields of a class are fixed once it is made
        statement = next(n for n in reversed(nodes) if isinstance(n, ast.stmt))
        last = statement if isinstance(statement, ast.FunctionDef) else node
        where = ".".join([module.__name__.rpartition(".")[2], *(s.name for s in scopes)])
        for replacement in _changes(node, nodes[-2], module):
            name = f"{where}: {_describe(nodes, path, replacement)}"
            seen[name] += 1
            lines = range(statement.lineno, last.end_lineno + 1) if scopes else None
            number = f" #{seen[name]}" * (seen[name] > 1)
            yield Mutant(name + number, module, lines, path, replacement)


def _changes(node, parent, module):
    def altered(**fields):
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    if isinstance(parent, ast.If | ast.IfExp) and node is parent.test:
        for outcome, keep in (True, ast.Or), (False, ast.And):
            assigns = any(isinstance(n, ast.NamedExpr) for n in ast.walk(node))
            forced = ast.Constant(outcome)
            yield ast.BoolOp(keep(), [node, forced]) if assigns else forced
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for other in _OPERATORS[type(op)]:
                    yield altered(ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (altered(op=other()) for other in _OPERATORS.get(type(op), ()))
        case ast.UnaryOp(operand=ast.Constant(value=int())):
            pass  # the axis -1 is also 1; it becomes -2 instead
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(value=float(value)):
            yield ast.Constant(2 * value or 1.0)
        case ast.Call(func=ast.Name(id="abs") | ast.Attribute(attr="abs"), args=[argument]):
            yield argument
        case ast.Name(id=name) if name in _OPPOSITES:
            yield altered(id=_OPPOSITES[name])
        case ast.Attribute(attr=name) if name in _OPPOSITES:
            yield altered(attr=_OPPOSITES[name])
        case ast.Attribute(value=ast.Name(id=enum), attr=name) if enum in _ENUMS:
            if name in (members := list(vars(module)[enum].__members__)):
                yield altered(attr=members[members.index(name) - 1])
    match node:
        case ast.BoolOp(values=values):
            for index in range(len(values)):
                rest = values[:index] + values[index + 1 :]
                yield altered(values=rest) if len(rest) > 1 else rest[0]
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            yield from (node.left, node.right)
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.Return(value=ast.Constant(value=None)) if isinstance(parent, ast.FunctionDef):
            pass
        case ast.Assign() if isinstance(parent, ast.Module):
            pass  # a constant that is missing is the linter's to find
        case ast.Expr() | ast.Assign() | ast.AugAssign() | ast.Return():
            yield ast.If(ast.Constant(False), [node], [])  # keeps a generator one, and its names


def _describe(nodes, path, replacement):
    """With enough around the change to tell it from its neighbours."""
    if isinstance(replacement, ast.If):
        return f"{ast.unparse(nodes[-1])} => left out"
    depth = len(path)
    while len(ast.unparse(nodes[depth])) < 12 and not isinstance(nodes[depth], ast.stmt):
        if hasattr(nodes[depth - 1], "body") and isinstance(nodes[depth - 1], ast.stmt):
            break
        depth -= 1
    after = replacement
    if depth < len(path):
        _replace(after := copy.deepcopy(nodes[depth]), path[depth:], replacement)
    return f"{ast.unparse(nodes[depth]).strip()} => {ast.unparse(after).strip()}"


def _walk(node, path):
    for field, value in ast.iter_fields(node):
        for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST) and field not in _NOT_CODE:
                if isinstance(child, ast.stmt | ast.expr):
                    yield (*path, (field, index)), child
                yield from _walk(child, (*path, (field, index)))


def _along(tree, path):
    nodes = [tree]
    for field, index in path:
        child = getattr(nodes[-1], field)
        nodes.append(child if index is None else child[index])
    return nodes


def _replace(tree, path, replacement):
    parent, (field, index) = _along(tree, path[:-1])[-1], path[-1]
    if index is None:
        setattr(parent, field, replacement)
    else:
        getattr(parent, field)[index] = replacement


def _inner_code(code, name):
    return next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
