//! A scope as a native tool has it, whose calls belong to that tool's call.

use std::any::Any;
use std::sync::Arc;

use toolyard_files::SeenFiles;
use toolyard_wit::Effect;

use super::{Scope, ScopeNode};
use crate::call::{ActiveCall, CallServices, Caller, NestedCalls};
use crate::policy::{DynApprover, ScopeTerms};
use crate::tool::Tool;

pub(super) struct NestedScope(pub Arc<ScopeNode>, pub Arc<NestedCalls>);

impl Scope {
    /// The scope that a run knows only as its `caller`.
    pub(in crate::host) fn of_caller(caller: &(dyn Any + Send + Sync)) -> Self {
        let NestedScope(node, nested) = caller.downcast_ref().expect("only scopes make calls");
        Self(node.clone(), Some(nested.clone()))
    }

    pub(super) fn caller(&self) -> Arc<dyn Caller> {
        match &self.1 {
            Some(nested) => self.0.clone().nest(nested.clone()),
            None => self.0.clone(),
        }
    }
}

impl Caller for NestedScope {
    fn services(&self) -> &CallServices {
        self.0.services()
    }

    fn terms(&self) -> &ScopeTerms {
        self.0.terms()
    }

    fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.0.find(name)
    }

    fn approver_for(&self, effect: Effect) -> Option<&Arc<dyn DynApprover>> {
        self.0.approver_for(effect)
    }

    fn seen_files(&self) -> &SeenFiles {
        self.0.seen_files()
    }

    fn enter(&self) -> ActiveCall {
        self.0.enter()
    }

    fn nest(self: Arc<Self>, nested: Arc<NestedCalls>) -> Arc<dyn Caller> {
        self.0.clone().nest(nested)
    }

    fn nested_in(&self) -> Option<&Arc<NestedCalls>> {
        Some(&self.1)
    }
}
