#include "symbols/signature.h"

#include <dwarf.h>

#include "symbols/names.h"
#include "symbols/source/debug_info.h"

enum passing { NOT_IN_INTEGER_REGISTER, IN_INTEGER_REGISTER, PASSED_OTHERWISE };

static enum passing read_type(Dwarf_Die *owner, struct integer_type *integer)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word encoding = DW_ATE_unsigned;
    if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), &type) ||
        dwarf_peel_type(&type, &type) != 0)
        return NOT_IN_INTEGER_REGISTER;
    const int tag = dwarf_tag(&type);
    const bool is_pointer = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                            tag == DW_TAG_rvalue_reference_type;
    const int size = is_pointer ? (int)sizeof(uint64_t) : dwarf_bytesize(&type);
    dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        return NOT_IN_INTEGER_REGISTER;
    if ((!is_pointer && tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || size < 1 ||
        size > (int)sizeof(uint64_t))
        return PASSED_OTHERWISE;
    *integer = (struct integer_type){(uint8_t)size,
                                     encoding == DW_ATE_signed || encoding == DW_ATE_signed_char};
    return IN_INTEGER_REGISTER;
}

struct signature binary_signature(struct binary *binary, uint64_t entry)
{
    const struct integer_type whole = {sizeof(uint64_t), true};
    const struct symbol *symbol = binary_function(binary, entry);
    struct signature signature = {0};
    Dwarf_Die function, child;
    /* The compiler has changed a clone's parameters. */
    if (symbol && is_clone_name(symbol->name))
        return signature;
    if (!function_die(binary, entry, &function))
        return (struct signature){{whole, whole, whole}, whole};
    /* A structure may take any number of registers, and as the result may take the first. */
    enum passing passing = read_type(&function, &signature.result);
    size_t count = 0;
    for (int end = dwarf_child(&function, &child);
         !end && passing != PASSED_OTHERWISE && count < SIGNATURE_ARGUMENTS;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        passing = read_type(&child, &signature.arguments[count]);
        count += passing == IN_INTEGER_REGISTER;
    }
    return signature;
}

int64_t integer_value(struct integer_type type, uint64_t bits)
{
    const uint64_t sign = UINT64_C(1) << (type.size ? 8 * type.size - 1 : 0);
    bits &= sign | (sign - 1);
    return (int64_t)(type.is_signed ? (bits ^ sign) - sign : bits);
}
