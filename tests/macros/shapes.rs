//! The syntax of `pipeline!`, seen through a pipeline's description of itself.

use netwright::prelude::*;

macro_rules! transparent {
    ($($name:ident)*) => {$(
        struct $name;

        #[handler]
        impl $name {}
    )*};
}

transparent!(A B C D);

/// The names of the stages that are present.
fn names(stages: impl Pipeline) -> String {
    stages.describe().names().join(" ")
}

#[test]
fn stages_keep_their_order_through_nesting() {
    assert_eq!(names(pipeline![A]), "A");
    assert_eq!(names(pipeline![A, pipeline![B, pipeline![C]], D,]), "A B C D");
}

#[test]
fn stage_expressions_run_once_in_order() {
    let mut order = Vec::new();
    let mut make = |number| {
        order.push(number);
        A
    };
    names(pipeline![make(1), if true { make(2) } else { make(0) }, pipeline![make(3)], Some(make(4))]);
    assert_eq!(order, [1, 2, 3, 4]);
}

#[test]
fn a_name_is_a_word_or_a_string() {
    let stages = pipeline![first: A, "frame-codec": self::B, r#type: C, self::D, maybe: if true { A }];
    assert_eq!(names(stages), "first frame-codec type D maybe");
}

#[test]
fn if_picks_one_arm() {
    let pick = |n| {
        names(pipeline![if n == 0 {
            A
        } else if n == 1 {
            pipeline![B, C]
        } else {
            D
        }])
    };
    assert_eq!([0, 1, 2].map(pick), ["A", "B C", "D"]);
}

#[test]
fn if_without_else_may_be_absent() {
    let pick = |n: Option<u8>| {
        names(pipeline![
            A,
            if let Some(n) = n
                && n > 1
            {
                B
            } else if n.is_some() {
                pipeline![C, D]
            }
        ])
    };
    assert_eq!([Some(2), Some(1), None].map(pick), ["A B", "A C D", "A"]);
}

#[test]
fn match_picks_one_arm_or_none() {
    let pick = |n| {
        names(pipeline![match n {
            0 => A,
            1 => {
                let stage = B;
                pipeline! { stage }
            }
            n if n == 2 => match n % 2 {
                0 => C,
                _ => A,
            },
            3 => Some(D),
            4 => None,
            5 => {}
            _ => unreachable!(),
        }])
    };
    assert_eq!([0, 1, 2, 3, 4, 5].map(pick), ["A", "B", "C", "D", "", ""]);
}

#[test]
fn options_and_slots_may_be_absent() {
    let stages = pipeline![Some(A), None::<B>, Slot::new(C), Slot::<D>::empty(), Some(pipeline![A, B])];
    assert_eq!(names(stages), "A C A B");
}

#[test]
fn a_stage_expression_may_leave_the_function() {
    fn build(first: Option<A>, choice: u8) -> Option<impl Pipeline> {
        Some(pipeline![
            first?,
            match choice {
                0 => B,
                1 => return None,
                _ => {
                    return None;
                }
            }
        ])
    }

    assert_eq!(build(Some(A), 0).map(names).unwrap(), "A B");
    assert!(build(None, 0).is_none() && build(Some(A), 1).is_none() && build(Some(A), 2).is_none());
}

#[test]
fn cfg_removes_a_stage_and_frees_its_name() {
    let stages = pipeline![
        #[cfg(not(test))]
        first: NoSuchHandler,
        #[cfg(test)]
        first: A,
        B,
        #[cfg(test)]
        #[cfg(false)]
        C,
    ];
    assert_eq!(names(stages), "first B");
}

#[test]
fn a_switch_takes_every_shape() {
    assert_eq!(names(pipeline![A, switch![inner: B, if false { C }, D]]), "A inner D");
}

#[test]
fn the_macros_work_inside_a_users_macro() {
    macro_rules! framed {
        ($($stage:expr),*) => { pipeline![A, $($stage),*] };
    }

    assert_eq!(names(framed![B, if true { C } else { D }]), "A B C");
}

#[test]
fn generated_variables_hide_none_of_the_users() {
    let (arms, all, value) = (A, B, C);
    let stages = pipeline![
        #[cfg(test)]
        all,
        if true { arms } else { D },
        value
    ];
    assert_eq!(names(stages), "B A C");
}
