// gcc -O2 splits `halved`, and gives it no linkage name. Each function of the other pairs is called
// from where it is declared, by a namesake, as a split part is.
#define COUNT_TO(end)                               \
    for (volatile long i = 0; i < (end); i = i + 1) \
        continue;
#define EIGHT_TIMES(work) work work work work work work work work

static volatile int wanted = 1;

static void halved()
{
    if (!wanted)
        return;
    EIGHT_TIMES(COUNT_TO(4000000))
    EIGHT_TIMES(COUNT_TO(4000000))
}

#define DEFINE_JOB                                  \
    struct Inner {                                  \
        static void run()                           \
        {                                           \
            COUNT_TO(200000000)                     \
        }                                           \
    };                                              \
    struct Outer {                                  \
        __attribute__((noinline)) static void run() \
        {                                           \
            Inner::run();                           \
        }                                           \
    };
DEFINE_JOB

struct Leaf {
    ~Leaf()
    {
        COUNT_TO(200000000)
    }
};

template <class Content> struct Box {
    Content content;
};

int main()
{
    halved();
    halved();
    halved();
    Outer::run();
    const Box<Box<Leaf>> boxes{};
    return 0;
}
