/* Descends the grammar into a tree of terms, and then lists those as steps. */
#include "runtime/formats/formula.h"

#include <float.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/text.h"
#include "runtime/formats/number.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define SPACES " \t\r\n"
#define MAX_ARGUMENTS 3

typedef struct term term;
struct term {
    nt_formula_step step;
    const term *x, *y;
    uint32_t steps;  /* that it takes, with those of `x` and `y` */
    uint32_t height; /* of the stack that it needs */
};

typedef struct parser {
    const nt_tree *scalar;
    const char *at; /* never at a space */
    unsigned depth;
    nt_formula_operand *operands; /* room for one for each name in the text */
    uint32_t operand_count;
    nt_pool *pool;
    nt_failure *failure;
} parser;

static nt_place place_of(const parser *p, const char *at) {
    nt_place place = p->scalar->place;
    if (p->scalar->text_column)
        place.column = p->scalar->text_column +
                       nt_count_characters(p->scalar->text, (size_t)(at - p->scalar->text));
    return place;
}

/* Where the place cannot point into the text, the message quotes that. Returns NULL. */
static const term *show_where(const parser *p, const char *at) {
    if (!p->scalar->text_column && *at)
        nt_failure_append(p->failure, ", at '%.*s'", (int)nt_min_size(strcspn(at, "\r\n"), 20), at);
    return NULL;
}

#define refuse(p, at, ...)                                                                         \
    (nt_failure_set((p)->failure, NT_FAILED_MODEL, (nt_place[]){place_of(p, at)}, __VA_ARGS__),    \
     show_where(p, at))

static const term *refuse_next(const parser *p, const char *needed) {
    if (!*p->at)
        return refuse(p, p->at, "the formula ends where %s is needed", needed);
    int length = 1;
    while ((p->at[length] & 0xc0) == 0x80)
        ++length;
    return refuse(p, p->at, "the formula needs %s here, not '%.*s'", needed, length, p->at);
}

static void skip(parser *p, size_t length) {
    p->at += length;
    p->at += strspn(p->at, SPACES);
}

static bool takes(parser *p, const char *token) {
    const bool found = strncmp(p->at, token, strlen(token)) == 0;
    if (found)
        skip(p, strlen(token));
    return found;
}

static char *keep_text(const parser *p, const char *text, size_t length) {
    char *copy = nt_pool_text(p->pool, text, length);
    if (!copy)
        (void)nt_fail_memory(p->failure);
    return copy;
}

static const term *make(const parser *p, nt_formula_step step, const term *x, const term *y) {
    term made = {step, x, y, 1 + (x ? x->steps : 0) + (y ? y->steps : 0), x ? x->height : 1};
    if (x && y)
        made.height = (uint32_t)nt_max_size(x->height, y->height) + (x->height == y->height);
    if (made.steps > NT_FORMULA_STEPS)
        return refuse(p, p->at,
                      "a formula can have at most %d numbers, names and operations; split it",
                      NT_FORMULA_STEPS);
    term *kept = nt_pool_take(p->pool, 1, sizeof *kept);
    if (kept)
        *kept = made;
    else
        (void)nt_fail_memory(p->failure);
    return kept;
}

static const term *number(const parser *p, float value) {
    return make(p, (nt_formula_step){.kind = NT_FORMULA_NUMBER, .number = value}, NULL, NULL);
}

/* These two pass on an operand's failure. */
static const term *unary(const parser *p, nt_function function, const term *x) {
    const nt_formula_step step = {.kind = NT_FORMULA_UNARY, .function = (uint8_t)function};
    return x ? make(p, step, x, NULL) : NULL;
}

static const term *binary(const parser *p, nt_binary_function function, const term *x,
                          const term *y) {
    const nt_formula_step step = {.kind = NT_FORMULA_BINARY, .function = (uint8_t)function};
    return x && y ? make(p, step, x, y) : NULL;
}

static const term *is_zero(const parser *p, const term *x) {
    return x ? binary(p, NT_EQUAL, x, number(p, 0)) : NULL;
}

static const term *parse_comparison(parser *p);
static const term *parse_signed(parser *p);

static const term *nested(parser *p, const term *(*parse)(parser *p)) {
    if (++p->depth > NT_FORMULA_DEPTH)
        return refuse(p, p->at, "a formula can be nested at most %d deep", NT_FORMULA_DEPTH);
    const term *inner = parse(p);
    --p->depth;
    return inner;
}

static const term *parse_number(parser *p) {
    const char *start = p->at;
    size_t length = strspn(start, DIGITS ".");
    if (nt_lower(start[length]) == 'e') {
        const size_t digits = length + 1 + (start[length + 1] == '-' || start[length + 1] == '+');
        length = strspn(start + digits, DIGITS) ? digits + strspn(start + digits, DIGITS) : length;
    }
    const char *text = keep_text(p, start, length);
    double value = 0;
    if (text && (!nt_parse_number(text, &value) || value > FLT_MAX))
        return refuse(p, start, "'%.40s' is not a finite number", text);
    skip(p, length);
    return text ? number(p, (float)value) : NULL;
}

/* `where` picks by masks, so that a NaN on the side that is not picked does no harm. */
static const term *call_of_three(const parser *p, const char *name, const term *const *given) {
    if (strcmp(name, "where") != 0)
        return binary(p, NT_MIN, binary(p, NT_MAX, given[0], given[1]), given[2]);
    const term *chosen = binary(p, NT_MASK, given[1], given[0]);
    const term *otherwise = chosen ? binary(p, NT_MASK, given[2], is_zero(p, given[0])) : NULL;
    return binary(p, NT_ADD, chosen, otherwise);
}

static const term *parse_call(parser *p, const char *name, const char *start) {
    static const char *const of_three[] = {"clamp", "clip", "where", NULL};
    const char *const *const tables[MAX_ARGUMENTS] = {nt_function_names, nt_binary_names, of_three};
    nt_suggestion suggestion = {.unknown = name};
    size_t needed = 0;
    int function = -1;
    while (function < 0 && needed < MAX_ARGUMENTS)
        function = nt_suggestion_find(&suggestion, tables[needed++]);
    if (function < 0) {
        refuse(p, start, "unknown function '%.40s'", name);
        nt_suggestion_append(&suggestion, p->failure);
        return NULL;
    }
    const term *given[MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < needed; ++i) {
        given[i] = nested(p, parse_comparison);
        if (!given[i])
            return NULL;
        if (takes(p, i + 1 < needed ? "," : ")"))
            continue;
        if (*p->at != ',' && *p->at != ')')
            return refuse_next(p, i + 1 < needed ? "','" : "')'");
        return refuse(p, p->at, "'%s' takes %zu argument%s", name, needed, needed > 1 ? "s" : "");
    }
    if (needed == MAX_ARGUMENTS)
        return call_of_three(p, name, given);
    return needed == 1 ? unary(p, (nt_function)function, given[0])
                       : binary(p, (nt_binary_function)function, given[0], given[1]);
}

/* Reads up to `end`, which closes what stood just before `p->at`. */
static bool parse_enclosed(parser *p, char end, nt_value *value) {
    const char *close = strchr(p->at, end);
    size_t length = close ? (size_t)(close - p->at) : 0;
    while (length && strchr(SPACES, p->at[length - 1]))
        --length;
    if (!length)
        return refuse(p, p->at, "the formula needs a name here, and then '%c'", end);
    *value =
        (nt_value){.place = place_of(p, p->at), .given = true, .text = keep_text(p, p->at, length)};
    skip(p, (size_t)(close + 1 - p->at));
    if (value->text && !nt_parse_integer(value->text, &value->integer))
        value->integer = -1;
    return value->text;
}

static bool same_operand(const nt_formula_operand *a, const nt_formula_operand *b) {
    return strcmp(a->name.text, b->name.text) == 0 && a->channel.given == b->channel.given &&
           (!a->channel.given || strcmp(a->channel.text, b->channel.text) == 0);
}

static const term *parse_name(parser *p) {
    const char *start = p->at;
    nt_formula_operand operand = {.name = {.place = place_of(p, start), .given = true}};
    if (takes(p, "`")) {
        if (!parse_enclosed(p, '`', &operand.name))
            return NULL;
    } else {
        const size_t length = strspn(start, LETTERS DIGITS ".");
        operand.name.text = keep_text(p, start, length);
        skip(p, length);
        if (!operand.name.text)
            return NULL;
        if (takes(p, "("))
            return parse_call(p, operand.name.text, start);
    }
    if (takes(p, "[") && !parse_enclosed(p, ']', &operand.channel))
        return NULL;
    uint16_t index = 0;
    while (index < p->operand_count && !same_operand(&p->operands[index], &operand))
        ++index;
    if (index == p->operand_count)
        p->operands[p->operand_count++] = operand;
    return make(p, (nt_formula_step){.kind = NT_FORMULA_OPERAND, .operand = index}, NULL, NULL);
}

static const term *parse_value(parser *p) {
    if (*p->at && strchr(DIGITS ".", *p->at))
        return parse_number(p);
    if (*p->at && strchr(LETTERS "`", *p->at))
        return parse_name(p);
    if (!takes(p, "("))
        return refuse_next(p, "a number, a name or '('");
    const term *inner = nested(p, parse_comparison);
    return !inner || takes(p, ")") ? inner : refuse_next(p, "an operator or ')'");
}

static const term *parse_power(parser *p) {
    const term *base = parse_value(p);
    if (!base || !(takes(p, "^") || takes(p, "**")))
        return base;
    const term *exponent = nested(p, parse_signed);
    if (exponent && exponent->step.kind == NT_FORMULA_NUMBER && exponent->step.number == 2)
        return unary(p, NT_SQUARE, base);
    return binary(p, NT_POW, base, exponent);
}

static const term *parse_signed(parser *p) {
    if (takes(p, "+"))
        return nested(p, parse_signed);
    if (!takes(p, "-"))
        return parse_power(p);
    const term *x = nested(p, parse_signed);
    return x && x->step.kind == NT_FORMULA_NUMBER ? number(p, -x->step.number)
                                                  : unary(p, NT_NEG, x);
}

static const term *parse_product(parser *p) {
    const term *x = parse_signed(p);
    while (x && (*p->at == '*' || *p->at == '/')) {
        const nt_binary_function function = *p->at == '*' ? NT_MUL : NT_DIV;
        skip(p, 1);
        x = binary(p, function, x, parse_signed(p));
    }
    return x;
}

static const term *parse_sum(parser *p) {
    const term *x = parse_product(p);
    while (x && (*p->at == '+' || *p->at == '-')) {
        const nt_binary_function function = *p->at == '+' ? NT_ADD : NT_SUB;
        skip(p, 1);
        x = binary(p, function, x, parse_product(p));
    }
    return x;
}

static const term *parse_comparison(parser *p) {
    static const struct {
        const char *token;
        nt_binary_function function;
        bool swaps, negates;
    } comparisons[] = {{"<=", NT_LESS_EQUAL, false, false}, {">=", NT_LESS_EQUAL, true, false},
                       {"<", NT_LESS, false, false},        {">", NT_LESS, true, false},
                       {"==", NT_EQUAL, false, false},      {"!=", NT_EQUAL, false, true}};
    const term *x = parse_sum(p);
    for (size_t i = 0; x && i < NT_COUNT(comparisons); ++i) {
        if (!takes(p, comparisons[i].token))
            continue;
        const term *y = parse_sum(p);
        if (y && *p->at && strchr("<>=!", *p->at))
            return refuse(p, p->at, "comparisons cannot be chained; write (a < b) * (b < c)");
        const bool swaps = comparisons[i].swaps;
        const term *result = binary(p, comparisons[i].function, swaps ? y : x, swaps ? x : y);
        return comparisons[i].negates ? is_zero(p, result) : result;
    }
    return x;
}

/* Returns the end of its steps. */
static nt_formula_step *list_steps(const term *t, nt_formula_step *to) {
    const bool swaps = t->x && t->y && t->y->height > t->x->height;
    const term *const operands[] = {swaps ? t->y : t->x, swaps ? t->x : t->y};
    for (size_t i = 0; i < NT_COUNT(operands) && operands[i]; ++i)
        to = list_steps(operands[i], to);
    *to = t->step;
    to->kind = swaps ? NT_FORMULA_SWAPPED : to->kind;
    return to + 1;
}

static const term *parse_whole(parser *p) {
    const size_t length = strlen(p->at);
    if (length > NT_FORMULA_BYTES)
        return refuse(p, p->at, "a formula can have at most %d bytes; split it", NT_FORMULA_BYTES);
    p->operands = nt_pool_take(p->pool, length / 2 + 1, sizeof *p->operands);
    if (!p->operands) {
        (void)nt_fail_memory(p->failure);
        return NULL;
    }
    skip(p, 0);
    const term *whole = parse_comparison(p);
    return !whole || !*p->at ? whole : refuse_next(p, "an operator");
}

const nt_formula *nt_formula_parse(const nt_tree *scalar, nt_pool *pool, nt_failure *failure) {
    parser p = {.scalar = scalar, .at = scalar->text, .pool = pool, .failure = failure};
    const term *whole = parse_whole(&p);
    if (!whole)
        return NULL;
    nt_formula *formula = nt_pool_take(pool, 1, sizeof *formula);
    nt_formula_step *steps = nt_pool_take(pool, whole->steps, sizeof *steps);
    if (!formula || !steps) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    list_steps(whole, steps);
    *formula = (nt_formula){steps, whole->steps, p.operands, p.operand_count};
    return formula;
}
